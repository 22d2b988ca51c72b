"""A member's view as indented rules, and as a Graphviz drawing."""

from ensembles.model.exports.view import Component, Cut, Leaf, MemberView, Split, Term, membership, quoted

_CLASSES_IN_A_LEAF = 3


def to_rules(view: MemberView) -> str:
    """One node a line, each under its parent. A shared child is written once and then referred to."""
    nodes = {node.id: node for node in view.nodes}
    lines = []
    written = set()
    stack = [(view.nodes[0].id, 0, "")]
    while stack:
        node_id, indent, branch = stack.pop()
        node = nodes[node_id]
        lead = "  " * indent + branch
        if node_id in written:
            lines.append(f"{lead}go to [{node_id}]")
            continue
        written.add(node_id)
        if isinstance(node, Split):
            test = node.condition if node.levels is None else membership(node.feature, node.levels)
            lines.append(f"{lead}[{node_id}] if {test}{_or_blank(node)}")
            stack += [(node.no, indent + 1, "else "), (node.yes, indent + 1, "then ")]
        else:
            lines.append(f"{lead}[{node_id}] {_outcome(node, view)}")
    if view.components:
        lines += ["", "where a blank number adds 0, and", *map(_formula, view.components)]
    return "\n".join(lines) + "\n"


def to_dot(view: MemberView) -> str:
    lines = [
        f"digraph member_{view.index} {{",
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica];',
        "  edge [fontname=Helvetica, fontsize=10];",
    ]
    for node in view.nodes:
        if isinstance(node, Split):
            lines += [
                f"  {node.id} [label={_dot_string(node.condition + _or_blank(node))}];",
                f"  {node.id} -> {node.yes} [label=yes];",
                f"  {node.id} -> {node.no} [label=no, style=dashed];",
            ]
        else:
            look = "fillcolor=honeydew" if isinstance(node, Leaf) else "shape=plaintext"
            lines.append(f"  {node.id} [label={_dot_string(_outcome(node, view))}, {look}];")
    if view.components:
        lines.append(f"  fontname=Helvetica; label={_dot_string(*map(_formula, view.components))};")
    return "\n".join([*lines, "}\n"])


def _or_blank(split: Split) -> str:
    return " or blank" if split.blank == "yes" and split.threshold is not None else ""


def _outcome(node: Leaf | Cut, view: MemberView) -> str:
    if isinstance(node, Cut):
        return "..."
    if view.adds_to:
        return f"add {node.prediction!r} to {view.adds_to} (weight {node.weight:g})"
    details = [
        f"{share.label!r} {share.probability:.1%}" for share in (node.shares or [])[:_CLASSES_IN_A_LEAF]
    ]
    if len(details) == 1:
        details = []
    return f"predict {node.prediction!r} ({', '.join([*details, f'weight {node.weight:g}'])})"


def _formula(component: Component) -> str:
    return f"{component.name} = {' + '.join(map(_product, component.terms)) or '0'}"


def _product(term: Term) -> str:
    value = quoted(term.feature)
    if term.codes is not None:
        codes = [f"{level!r}: {code}" for level, code in term.codes.items()]
        if term.blank_code:
            codes.append(f"blank: {term.blank_code}")
        value += f"{{{', '.join([*codes, 'else 0'])}}}"
    return f"({value} {'+' if term.centre < 0 else '-'} {abs(term.centre)!r}) * {term.weight!r}"


def _dot_string(*lines: str) -> str:
    # Graphviz reads backslash escapes and HTML entities even inside quotes.
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    # Its scanner limits the length of one string, but joins strings on "+".
    return " + ".join(f'"{line}\\n"' if len(lines) > 1 else f'"{line}"' for line in escaped)
