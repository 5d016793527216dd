import os
import subprocess
import sys

import pytest

# How a kernel's module gets a constant, how the kernel names it, and the file that holds it.
FORMS = [
    ("from paper.desk0 import N", "N", "desk0/__init__.py"),
    ("from paper import desk1", "desk1.N", "desk1/__init__.py"),
    ("from paper import (\n    empty,\n    desk2 as desk,\n)", "desk.N", "desk2.py"),
    ("import paper.desk3 as desk", "desk.N", "desk3.py"),
    ("import paper.desk4.empty", "paper.desk4.N", "desk4/__init__.py"),
    ("from .desk5 import N", "N", "desk5.py"),
    ("if True:\n    from . import desk6", "desk6.N", "desk6.py"),
    ("from paper.relay import N", "N", "relay/inner/desk7.py"),
]
OTHERS = {
    "__init__.py": "",
    "empty.py": "",
    "desk4/empty.py": "",
    "relay/__init__.py": "from .inner.middle import N",
    "relay/inner/__init__.py": "",
    "relay/inner/middle.py": "import paper.relay\nfrom ..inner.desk7 import N",  # a cycle too
}
RUN = f"""
from importlib import import_module
for number in range({len(FORMS)}):
    constant = import_module(f"paper.kernel{{number}}").constant
    print(constant(), "kept" if constant.stats.cache_hits else "compiled")
"""


@pytest.mark.slow
def test_a_kernel_is_compiled_again_when_anything_that_it_imports_changes_and_only_then(tmp_path):
    def run(files):
        for name, source in files.items():
            (tmp_path / "paper" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "paper" / name).write_text(source)
        variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        output = subprocess.check_output([sys.executable, "-B", "-c", RUN], cwd=tmp_path, env=variables, text=True)
        return output.splitlines()

    kernels = {
        f"kernel{number}.py": f"from scarec.kernel import kernel\n{form}\n@kernel\ndef constant():\n    return {name}"
        for number, (form, name, _) in enumerate(FORMS)
    }
    assert run(OTHERS | kernels | {file: "N = 1" for *_, file in FORMS}) == ["1 compiled"] * len(FORMS)
    assert run({file: "N = 2" for *_, file in FORMS}) == ["2 compiled"] * len(FORMS)
    assert run({"unrelated.py": "N = 3"}) == ["2 kept"] * len(FORMS)
