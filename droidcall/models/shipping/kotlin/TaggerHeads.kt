package com.example.assistant

import java.io.File
import java.io.FileNotFoundException
import java.io.IOException
import java.nio.ByteBuffer
import java.nio.ByteOrder
import org.json.JSONException

private const val FORMAT_VERSION = 1

private fun Map<*, *>.int(key: String) = (this[key] as Number?)?.toInt() ?: 0

private fun Map<*, *>.list(key: String) = this[key] as List<*>? ?: emptyList<Any?>()

private fun Map<*, *>.members(key: String) = (this[key] as Map<*, *>).mapKeys { "${it.key}" }

private fun contentOf(file: File): ByteArray {
    if (!file.isFile) throw FileNotFoundException("There is no $file. Copy ${file.name} beside model.gguf.")
    return file.readBytes()
}

private fun readStored(file: File): Map<*, *> {
    val stored = try {
        parseJson(String(contentOf(file))) as? Map<*, *>
    } catch (_: JSONException) {
        null
    } catch (_: Unfit) {
        null
    }
    if (stored == null || stored["format_version"] != FORMAT_VERSION) {
        throw IOException("$file is damaged, or of another release. Copy it from this client's package.")
    }
    return stored
}

/** A choice among labels, whose votes are in the columns from [start] on. */
internal class Head(stored: Map<*, *>) {
    val labels = stored.list("labels")
    val start = stored.int("start")
    val attention = (stored["attention"] as Number?)?.toInt() // null gives each word the same weight
}

/** How one parameter gets its value. */
internal class Slot(stored: Map<*, *>) {
    val name = stored["name"] as String
    val kind = stored["kind"] as String // "text", "number", "choice" or "time"
    val isRequired = stored["is_required"] == true
    val isList = stored["is_list"] == true
    val tag = stored.int("tag") // of a text or a number: the first of its tags' columns
    val heads = stored.list("heads").map { "$it" } // of a choice, of a number's factor, or of the parameter that lends a text
    val isInteger = stored["is_integer"] == true
    val focus = stored.int("focus") // of a time: the column that draws the shared heads to this slot's words
    val pattern = Regex(stored["pattern"] as String? ?: "") // of a time: the forms that it allows
}

/** A tagger's linear layer, from `heads.bin`, and what its columns mean, from `heads.json`. */
internal class Heads(folder: File?) {
    private val stored = readStored(File(folder, "heads.json"))
    private val columns = stored.int("columns")
    private val features = stored.list("features").withIndex().associate { (row, feature) -> "$feature" to row }
    private val tokens = stored.members("tokens")

    val width = stored.int("width") // of the encoder's vectors
    val owners = stored.int("owners") // the first of the columns that say to which call a word belongs
    val named = stored.members("heads").mapValues { Head(it.value as Map<*, *>) }
    val functions = stored.members("functions").mapValues { (_, slots) -> (slots as List<*>).map { Slot(it as Map<*, *>) } }
    val numberWords = stored.members("number_words").mapValues { (it.value as Number).toDouble() }
    val spelling = stored.members("spelling").mapValues { "${it.value}" }
    val leastConfidence = (stored["least_confidence"] as Number).toDouble()
    val word = Regex(stored["word"] as String)
    val firstToken = tokens.int("first")
    val separatorToken = tokens.int("separator")
    val unknownToken = tokens.int("unknown")
    val mostTokens = tokens.int("most")

    // The file has the matrix, the bias, and a row for each feature.
    private val biasAt = columns * width
    private val featuresAt = biasAt + columns
    private val weights = FloatArray(featuresAt + features.size * columns)

    init {
        val file = File(folder, "heads.bin")
        val bytes = contentOf(file)
        if (bytes.size != weights.size * Float.SIZE_BYTES) throw IOException("$file is damaged. Copy it again.")
        ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().get(weights)
    }

    /** The row of outputs of a word with these features and this vector. */
    fun outputs(ofWord: List<String>, vector: DoubleArray): DoubleArray {
        val rows = ofWord.mapNotNull { features[it] }
        return DoubleArray(columns) { column ->
            var sum = weights[biasAt + column].toDouble()
            for (place in 0 until width) sum += weights[column * width + place] * vector[place]
            for (row in rows) sum += weights[featuresAt + row * columns + column]
            sum
        }
    }
}
