"""The reports of `cancel`, `equalize` and `track`."""

from evoiir.live import panels
from evoiir.live.run import LiveRun
from evoiir.reports.page import Page

_TITLES = {"cancel": "Noise cancelling", "equalize": "Equalisation", "track": "Tracking"}


def page_of(run: LiveRun) -> Page:
    purpose = run.plan.purpose.name
    history = [panels.error_history(run), panels.response_history(run), panels.pole_history(run)]
    if run.decisions:
        shown = [*panels.eye_diagrams(run, run.decisions), panels.decisions(run, run.decisions), *history]
    elif purpose == "cancel":
        shown = [*panels.signals(run), panels.spectra(run), *history]
    else:
        shown = [*history, panels.signals(run)[1], panels.spectra(run)]
    return Page(_TITLES[purpose], run.facts, shown, run.notes)
