"""Verilog, and coefficient memories for `$readmemh` and for Xilinx's tools."""

from evoiir.exports.forms import integer_form
from evoiir.exports.rendering import Export, integer_export, render
from evoiir.exports.subject import Subject


def export_verilog(subject: Subject) -> Export:
    from evoiir_gateware.filtering.fixed_filter import ConstantFilter
    from evoiir_gateware.verilog import to_verilog

    form = integer_form(subject)
    fixed = form.fixed
    module = subject.name.removesuffix("_filter") + "_filter"  # never a keyword
    chained = fixed.structure == "cascade"
    component = ConstantFilter(fixed.format, fixed.direct.tolist(), form.rows, chained, subject.model.delay)
    body = to_verilog(component, module)
    return integer_export(
        render("filter.v", subject, form=form, module=module, body=body, latency=component.latency), form, {}
    )


def export_memory(subject: Subject, kind: str) -> Export:
    form = integer_form(subject)
    words = [(f"direct tap {at}", value) for at, value in enumerate(form.fixed.direct)]
    for at, row in enumerate(form.rows):
        words += zip((f"section {at} {name}" for name in ("b0", "b1", "b2", "a1", "a2")), row, strict=True)
    return integer_export(render(f"memory.{kind}", subject, form=form, words=words), form, {})
