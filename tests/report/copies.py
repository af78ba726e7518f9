import shutil

from nablaframe.publish.build import Options, build


def built_copy(source, folder, strict):
    """A copy of a report's pages, figures and evidence, built in `folder`, where it is safe to change."""
    for part in ("site", "figures", "evidence"):
        if (source / part).is_dir():
            shutil.copytree(source / part, folder / part)
    build(folder, options=Options(strict=strict))
    return folder
