/** The build joins a figure's files in one scope, so the kit is unpacked once, here. */

export const { Panel, button, colorScale, computed, format, html, worker } = Nablaframe.kit;
