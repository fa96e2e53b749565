"""A blog that lets plugins add fields to each post that is saved. One that fails is passed over."""

from pathlib import Path

import fuelbox

posts: list[dict[str, object]] = []


def is_taken(slug: str) -> bool:
    return any(post.get("slug") == slug for post in posts)


# Each plugin gets only those of the functions that its plugin.toml asks for.
folders = sorted((Path(__file__).parent / "plugins").iterdir())
plugins = [fuelbox.Plugin(folder, functions={"is_taken": is_taken}, fuel="100M") for folder in folders]

for title in "Hello World", "Supercalifragilisticexpialidocious!", "Hello, world":
    post: dict[str, object] = {"title": title, "body": "Three short words."}
    for plugin in plugins:
        outcome = plugin.call("on_save", post)
        if outcome.success:
            post |= outcome.result
        else:
            print(f"{plugin.name} was passed over: {outcome.status}")
    posts.append(post)
    print(post["slug"], post.get("words"))
