"""The screens. Each draws itself whole from the latest snapshot."""
