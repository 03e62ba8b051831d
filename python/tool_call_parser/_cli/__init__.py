"""The command. Bytes flow from `blocks` through `responses` to `parse`, `report` or `compare`."""
