"""What one app may see and do: the sharing rules, written once for every adapter."""
