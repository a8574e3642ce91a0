"""What programs call: `MemoryStore`, an app's `View`, the sharing rules, and fleets."""
