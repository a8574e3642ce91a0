"""Who may use a container, under either of Solid's two systems: WAC and ACP."""
