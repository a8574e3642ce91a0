"""The Solid client: HTTP that stays within one container, login, access rules and discovery."""
