"""What the files of release 0.1 leave unsaid."""

from typing import Any

from droidcall.support.stored import UPGRADES


def _recipe(recipe: Any) -> Any:
    """Pin what a run of 0.1 had: single rows for batches, and distractors in four configs only."""
    is_resumed = not recipe.get("settings", {"like_lengths": True}).get("like_lengths")
    if "options" not in recipe or ("fill_all" in recipe["options"] and not is_resumed):
        return recipe
    is_filled = recipe["config"] in ("code", "code_short", "json", "json_short")
    pinned = {
        "settings": {"gradient_accumulation": 1, "dropout": 0.0, "like_lengths": False},
        "options": {"fill_all": False} if is_filled else {"fill_all": False, "num_tools": 0},
    }
    return {**recipe, "pinned": pinned}


UPGRADES["droidcall.json"] = _recipe
