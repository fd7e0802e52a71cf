"""A request's path: the cache, generation, the gate, the ending and reranking."""
