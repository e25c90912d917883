package com.example.assistant

import java.io.File
import java.io.IOException
import java.io.InputStream

/**
 * Copies the model out of the app's assets, unless that was done before, and returns its path for an
 * engine. The copy of an earlier model is deleted. This blocks, so keep it off the main thread.
 *
 *     val modelPath = installModel(context.noBackupFilesDir) { context.assets.open(it) }
 */
@Synchronized
fun installModel(parent: File, openAsset: (String) -> InputStream): String {
    val copies = File(parent, "com.example.assistant")
    val folder = File(copies, Trained.modelHash)
    if (!folder.isDirectory) {
        copies.deleteRecursively()
        // It gets its name only when it is whole, since the app may be killed at any moment.
        val unfinished = File(copies, "unfinished").apply { mkdirs() }
        for (name in Trained.modelFiles) {
            File(unfinished, name).outputStream().use { copy ->
                openAsset("assistant/$name").use { it.copyTo(copy) }
                copy.fd.sync()
            }
        }
        if (!unfinished.renameTo(folder)) throw IOException("Could not make $folder.")
    }
    return File(folder, Trained.modelFiles.first()).path
}
