"""The live filter and its sample paths, as `evoiir_gateware.spec.live` describes them."""
