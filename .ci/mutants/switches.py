"""Writes all the mutants of one Rust file into it, each behind the switch in switch.rs."""

from collections import defaultdict

import tree_sitter_rust
from tree_sitter import Language, Parser

PARSER = Parser(Language(tree_sitter_rust.language()))

# The expression that is written out again for each kind of mutant.
SITES = {
    "BinaryOperator": {"binary_expression", "compound_assignment_expr", "let_chain"},
    "UnaryOperator": {"unary_expression"},
    "MatchArm": {"match_expression"},
    "StructField": {"struct_expression"},
}


def ancestors(node):
    while node:
        yield node
        node = node.parent


def offset(source, place):
    """The byte at a place of cargo-mutants', which counts lines and characters from 1."""
    lines = source.split(b"\n")
    before = sum(len(line) + 1 for line in lines[: place["line"] - 1])
    return before + len(lines[place["line"] - 1].decode()[: place["column"] - 1].encode())


def site_of(genre, node):
    if genre == "FnValue":
        function = next(it for it in ancestors(node) if it.type == "function_item")
        return function.child_by_field_name("body")
    if genre == "MatchArmGuard":
        return node
    site = next(it for it in ancestors(node) if it.type in SITES[genre])
    # Another operator may bind more or less tightly, so the whole chain is written again.
    while genre == "BinaryOperator" and site.parent.type == "binary_expression":
        site = site.parent
    return site


def is_constant(site):
    """Whether the compiler works the expression out, so that no switch can reach it."""
    for node in ancestors(site):
        if node.type in ("const_item", "static_item", "const_block"):
            return True
        if node.type == "function_item":
            return any(it.type == "function_modifiers" and b"const" in it.text for it in node.children)


def returns_iterator(site):
    returned = site.parent.type == "function_item" and site.parent.child_by_field_name("return_type")
    return bool(returned) and returned.text.startswith(b"impl Iterator")


def with_switches(source, mutants):
    """The new source, and the mutants that can have no switch.

    Each mutant's text is between the comments `/*<N*/` and `/*N>*/`, by which an error is traced to it.
    """
    root, sites, constant = PARSER.parse(source).root_node, defaultdict(list), []
    for mutant in mutants:
        start, end = (offset(source, mutant["span"][edge]) for edge in ("start", "end"))
        site = site_of(mutant["genre"], root.descendant_for_byte_range(start, end))
        if is_constant(site):
            constant.append(mutant)
        # `||` is never allowed beside a `let`, so those mutants are unviable.
        elif site.type != "let_chain":
            if mutant["genre"] == "StructField" and source[end : end + 1] == b",":
                end += 1
            text = mutant["replacement"].encode()
            if mutant["genre"] != "FnValue":
                text = source[site.start_byte : start] + text + source[end : site.end_byte]
            sites[site].append((mutant["number"], text))

    def render(node):
        text, done = b"", node.start_byte
        for child in node.children:
            text += source[done : child.start_byte] + render(child)
            done = child.end_byte
        text += source[done : node.end_byte]
        if node not in sites:
            return text
        wrap = b"crate::switch::iterator(%b)" if returns_iterator(node) else b"%b"
        numbers = b", ".join(b"%d" % number for number, _ in sites[node])
        arms = b"".join(b"%d => /*<%d*/%b/*%d>*/, " % (n, n, wrap % it, n) for n, it in sites[node])
        switch = b"match crate::switch::among(&[%b]) { 0 => %b, %b _ => unreachable!() }"
        brackets = {"block": b"{%b}", "match_expression": b"%b"}.get(node.type, b"(%b)")
        return brackets % (switch % (numbers, wrap % text, arms))

    return render(root), constant
