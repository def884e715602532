"""Parses Python files for fnwatch, and runs none of them.

It prints its minor version, and then answers each request with a line of JSON.
A request is a line, "SIZE OWN", and then SIZE bytes of source.
"""
import ast
import json
import re
import symtable
import sys
import warnings

AT_LOAD, LATER = range(2)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

CHANGES_PATH = re.compile(rb"\bpath\.(insert|append|extend)\(|sys\.path(\[.*\])? *\+?=[^=]|addsitedir\(")
ADDS_MODULES = re.compile(rb"sys\.modules(\[.*\] *=[^=]|\.(update|setdefault))|meta_path|path_hooks|__path__|declare_namespace")
ADDS_NAMES = re.compile(rb"\b(globals|locals|vars|exec|setattr)\(|sys\.modules|__dict__|import +\*|__getattr__|global_enum")


def imports(body, when, own):
    for node in body:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield {"Module": alias.name, "Line": node.lineno, "When": when}
        elif isinstance(node, ast.ImportFrom):
            names = [alias.name for alias in node.names if alias.name != "*"]
            yield {"Module": node.module or "", "Level": node.level, "Names": names, "Line": node.lineno, "When": when}
        elif isinstance(node, ast.ClassDef):
            yield from imports(node.body, when, own)
        elif isinstance(node, FUNCTIONS) and own:
            yield from imports(node.body, LATER, own)
        # What lies under if, try or with is left out: the code may expect it to fail.


def names(source):
    top = symtable.symtable(source, "source", "exec")
    found = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    scopes = top.get_children()
    while scopes:
        scope = scopes.pop()
        found.update(s.get_name() for s in scope.get_symbols() if s.is_declared_global())
        scopes.extend(scope.get_children())
    return sorted(found)


def describe(source, own):
    tree = ast.parse(source)
    module = {
        "Imports": list(imports(tree.body, AT_LOAD, own)),
        "ChangesPath": bool(CHANGES_PATH.search(source)),
        "AddsModules": bool(ADDS_MODULES.search(source)),
        "Open": not own or bool(ADDS_NAMES.search(source)),
    }
    if own:
        compile(tree, "source", "exec", dont_inherit=True)  # finds what the parser lets pass
        module["Names"] = names(source)
        module["Functions"] = [node.name for node in tree.body if isinstance(node, FUNCTIONS)]
        stores = (n for n in ast.walk(tree) if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))
        module["Sets"] = sorted({n.attr for n in stores if getattr(n.value, "id", "") != "self"})
    return module


def main():
    warnings.simplefilter("ignore")
    print(sys.version_info[1], flush=True)
    for header in sys.stdin.buffer:
        size, own = header.split()
        source = sys.stdin.buffer.read(int(size))
        try:
            facts = {"Python": describe(source, own == b"true")}
        except SyntaxError as error:
            facts = {"Broken": {"Line": error.lineno or 1, "Text": error.msg}}
        except (ValueError, RecursionError, MemoryError):
            facts = {}
        print(json.dumps(facts), flush=True)


main()
