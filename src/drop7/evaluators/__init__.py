"""Static evaluation functions. Every search takes any of them."""
