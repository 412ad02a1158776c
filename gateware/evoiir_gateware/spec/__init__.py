"""Number formats, genome layout, registers and frames, as plain objects that import no Amaranth."""
