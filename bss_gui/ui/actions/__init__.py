"""What menus, buttons and drops do."""
