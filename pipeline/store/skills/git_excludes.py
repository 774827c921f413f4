"""Keeps copies of skills out of a repository's commits, since one may be a user's alone. Standard library only.

They are listed in Git's `info/exclude`, which is not committed. A `.gitignore` would hide them from hosts too.
"""

import os
import re

from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.home.ids import digest


def exclude(git_folder: str, repository: str, folder: str, names: list[str]) -> None:
    """List exactly these subfolders of `folder`. Other lines are kept, those of other worktrees among them."""
    path = os.path.join(git_folder, "info", "exclude")
    before = os.fsdecode(read_file(path) or b"")
    label = f"afterturn skills {digest(folder, length=12)}"
    begin, end = f"\n# begin {label}\n", f"# end {label}\n"
    text = re.sub(f"{begin}.*?{end}", "", before, flags=re.DOTALL)
    if names:
        paths = (os.path.relpath(os.path.join(folder, name), repository) for name in sorted(names))
        lines = "".join("/" + re.sub(r"[\\*?[]", r"\\\g<0>", one) + "/\n" for one in paths)
        if f"{begin}{lines}{end}" in before:
            return
        text += begin + lines + end
    if text != before:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        replace_file(os.path.realpath(path), os.fsencode(text), durable=False)
