"""The filter as a Python module for SciPy, or as a function for MATLAB and Octave."""

import numpy as np

from evoiir.exports.forms import FloatForm
from evoiir.exports.rendering import Export, render
from evoiir.exports.subject import Subject


def export_script(subject: Subject, template: str) -> Export:
    bound = FloatForm(subject, np.float64).bound
    text = render(template, subject, bound=bound, cascade=subject.plain.to_cascade().sections)
    return Export(text, subject.input_range, {"double": bound}, (f"double: within {bound:g} of filter(x)",))
