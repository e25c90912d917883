"""Where the names of release 0.1 are now. Every path is relative to `droidcall`."""

# An old module, and the modules that have its names now. The first that has a name gives it.
MOVED = {
    "audit.rendering": "support.tokenizers",
    "builders.arrow": "pipeline.arrow",
    "builders.batch": "pipeline.batch",
    "builders.cluster": "pipeline.cluster",
    "builders.configs": "builders.config",
    "builders.convert": "pipeline.convert",
    "builders.negatives": "builders.distractors",
    "builders.rows": "pipeline.rows",
    "builders.tally": "pipeline.tally",
    "builders.workers": "pipeline.workers",
    "cli.models": "compat.retired",
    "cli.shared": "compat.retired support.printing",
    "conversation.errors": "support.errors",
    "conversation.fiction": "conversation.synthetic",
    "conversation.files": "support.files",
    "conversation.jsontext": "support.jsontext",
    "conversation.limits": "support.limits",
    "conversation.progress": "support.progress",
    "inference.backend": "inference.exchange inference.options",
    "inference.journal": "support.journal",
    "inference.views": "compat.retired builders.config builders.rectified",
    "publishing.staging": "support.staging",
    "sources.shapes.transcript": "compat.retired sources.shapes.results",
    "syntax.gemma": "syntax.gemma_tools",
}
RENAMED = {
    "publishing.staging:refuse_strangers": "support.staging:refuse_foreign_files",
}
