"""Reading and changing who may use a container, under either of Solid's systems: WAC or ACP."""
