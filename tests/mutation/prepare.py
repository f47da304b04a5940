"""Copy the host to a folder for mutmut, in a form in which it finds more to break.

mutmut skips decorated functions, and deletes no statement. The copy means the same as the source.
"""

import ast
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
_SKIPPED_DECORATORS = ("contextmanager", "property", "cached_property")


class Expose(ast.NodeTransformer):
    def visit_FunctionDef(self, node):
        """Apply a decorator in a statement of its own."""
        self.generic_visit(node)
        names = [ast.unparse(decorator) for decorator in node.decorator_list]
        if len(names) != 1 or names[0] not in _SKIPPED_DECORATORS:
            return node
        node.decorator_list = []
        return [node, *ast.parse(f"{node.name} = {names[0]}({node.name})").body]

    def visit_Expr(self, node):
        """Write `f()` as `_called = f()`, which mutmut turns into `_called = None`."""
        if not isinstance(node.value, ast.Call):
            return node
        return ast.parse(f"_called = {ast.unparse(node)}").body

    def visit_If(self, node):
        """Write a guard as `if x and True`, which mutmut makes always false and always true."""
        self.generic_visit(node)
        if isinstance(node.body[-1], ast.Raise | ast.Return | ast.Continue):
            node.test = ast.BoolOp(ast.And(), [node.test, ast.Constant(True)])
        return node


def main(work):
    for source in (ROOT / "lcc/src").rglob("*"):
        if source.is_dir() or source.suffix == ".pyc":
            continue
        content = source.read_bytes()
        if source.suffix == ".py" and source.parent.name in (
            "_pass",
            "_stash",
            "_plugins",
            "_core",
        ):
            content = ast.unparse(Expose().visit(ast.parse(content))).encode()
        copy = work / source.relative_to(ROOT / "lcc")
        copy.parent.mkdir(parents=True, exist_ok=True)
        # mutmut keeps its results for a file that has not been written since.
        if not copy.exists() or copy.read_bytes() != content:
            copy.write_bytes(content)
    for folder in ("tests", "docs"):
        shutil.copytree(ROOT / folder, work / folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "pyproject.toml", work)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
