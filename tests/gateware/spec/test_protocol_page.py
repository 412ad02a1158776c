import runpy
from pathlib import Path

from evoiir_gateware.spec.live import LiveSettings
from evoiir_gateware.spec.memory_map import Status


def test_the_page_is_current():
    script = runpy.run_path(str(Path(__file__).parents[3] / "docs" / "write_protocol.py"))
    assert {Status, LiveSettings} < set(script["register_groups"]())
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run `python docs/write_protocol.py`"
