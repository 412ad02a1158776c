"""The genetic engine. It knows nothing of filters: `GeneticEngine` minimises whatever scores it is given."""
