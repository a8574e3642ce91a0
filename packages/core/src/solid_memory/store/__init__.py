"""The classes that programs call: `MemoryStore`, an app's `View` with its rules, and `Fleet`."""
