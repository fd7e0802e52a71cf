"""A simulated typist, who retypes real code and accepts what is right."""
