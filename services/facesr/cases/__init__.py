"""Result folders: the manifest, the journal, the report, and `restore`, `revise` and `verify`."""
