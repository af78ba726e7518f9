"""The Jinja layer: evidence as tracked values, and the filters and tags that authors use on them."""
