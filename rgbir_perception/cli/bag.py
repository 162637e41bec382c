"""`rgbir bag`"""

from rgbir_perception.cli.lazy_group import LazyGroup

command = LazyGroup(
    "bag",
    help="Inspect bags, and make a dataset of them.",
    module_prefix="bag_",
    commands={
        "info": "Show a bag's cameras, their timing, and how many pairs they give.",
        "extract": "Make a dataset of bags or videos, or add them to one.",
    },
)
