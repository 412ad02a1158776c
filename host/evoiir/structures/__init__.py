"""The forms in which a search method sees a filter: parallel, all-pole parallel, cascade, lattice and direct."""
