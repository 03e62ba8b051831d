"""The command. Bytes flow from `blocks` through `inputs` and a subcommand's module to `screens`.

The work on each record is done by the extension: see `src/records`.
"""
