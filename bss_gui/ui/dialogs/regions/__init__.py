"""The dialogs that create regions and classes."""
