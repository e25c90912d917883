package com.example.assistant

import java.math.BigDecimal
import java.util.regex.PatternSyntaxException
import org.json.JSONArray
import org.json.JSONObject
import org.json.JSONTokener

/** Why a reply can't be used. */
internal class Unfit(cause: String) : IllegalArgumentException(cause)

/** JSON as Kotlin's own maps, lists and null. */
internal fun parseJson(text: String): Any? {
    fun plain(value: Any?): Any? = when (value) {
        is JSONObject -> value.keys().asSequence().associate { "$it" to plain(value.get("$it")) }
        is JSONArray -> List(value.length()) { plain(value.opt(it)) }
        else -> value.takeUnless { it === JSONObject.NULL }
    }
    val tokens = JSONTokener(text)
    val value = plain(tokens.nextValue())
    if (tokens.nextClean() != '\u0000') throw Unfit("Text follows the reply's JSON.")
    return value
}

/** A value's JSON Schema. The keyword `time` is ours, and names a rule of [Times]. */
internal class Schema(keywords: Any?) {
    private val keywords = keywords as? Map<*, *> ?: emptyMap<String, Any?>()
    private val types = list("type") + listOfNotNull(this.keywords["type"] as? String)

    val time get() = keywords["time"] as String?
    val items get() = Schema(keywords["items"])
    val options get() = list("anyOf").map(::Schema)
    val allOf get() = list("allOf").map(::Schema)
    val required get() = list("required")
    val isChosen get() = "enum" in keywords
    val withoutNull get() = options.singleOrNull { it.types != listOf("null") } ?: this

    /** The schema of an object's member, or null if it may have no such member. */
    fun member(name: String): Schema? {
        val declared = (keywords["properties"] as? Map<*, *>)?.get(name) ?: keywords["additionalProperties"]
        return if (declared == false) null else Schema(declared)
    }

    /** A list of one result stands for that result, where the parameter takes no list. */
    fun oneOrAll(result: Any?): Any? =
        if (result is List<*> && result.size == 1 && types.isNotEmpty() && "array" !in types) result[0] else result

    /** What is wrong with a value itself, leaving aside its members, or null. */
    fun fault(value: Any?): String? {
        val number = decimal(value)
        val size = (value as? List<*>)?.size?.toBigDecimal()
        val length = (value as? String)?.let { it.codePointCount(0, it.length) }?.toBigDecimal()
        return when {
            types.isNotEmpty() && typesOf(value).none { it in types } -> "is no ${types.joinToString(" or ")}"
            "enum" in keywords && list("enum").none { isSame(it, value) } -> "is not one of ${list("enum")}"
            value is String && !matches(value) -> "does not match ${keywords["pattern"]}"
            value is List<*> && keywords["uniqueItems"] == true && value.distinct() != value -> "repeats an item"
            else -> broken(number, "minimum") { actual, bound -> actual >= bound }
                ?: broken(number, "maximum") { actual, bound -> actual <= bound }
                ?: broken(number, "exclusiveMinimum") { actual, bound -> actual > bound }
                ?: broken(number, "exclusiveMaximum") { actual, bound -> actual < bound }
                ?: broken(number, "multipleOf") { actual, bound -> actual.remainder(bound).signum() == 0 }
                ?: broken(length, "minLength") { actual, bound -> actual >= bound }
                ?: broken(length, "maxLength") { actual, bound -> actual <= bound }
                ?: broken(size, "minItems") { actual, bound -> actual >= bound }
                ?: broken(size, "maxItems") { actual, bound -> actual <= bound }
        }
    }

    private fun list(keyword: String) = keywords[keyword] as? List<*> ?: emptyList<Any?>()

    private fun broken(actual: BigDecimal?, keyword: String, holds: (BigDecimal, BigDecimal) -> Boolean): String? {
        val bound = decimal(keywords[keyword])
        return if (actual == null || bound == null || holds(actual, bound)) null else "breaks the $keyword of $bound"
    }

    private fun matches(text: String): Boolean =
        try {
            (keywords["pattern"] as? String)?.let { Regex(it).containsMatchIn(text) } ?: true
        } catch (error: PatternSyntaxException) {
            throw Unfit("Java can't read the pattern ${error.pattern}. Rewrite it in the catalogue.")
        }

    private fun decimal(value: Any?) = (value as? Number)?.toString()?.toBigDecimalOrNull()

    private fun isSame(one: Any?, other: Any?) = one == other || decimal(other)?.let { decimal(one)?.compareTo(it) } == 0

    private fun typesOf(value: Any?): List<String> = when (value) {
        null -> listOf("null")
        is String -> listOf("string")
        is Boolean -> listOf("boolean")
        is List<*> -> listOf("array")
        is Map<*, *> -> listOf("object")
        is Int, is Long -> listOf("number", "integer")
        // org.json rounds a whole number that is too large for a Long, so that is no integer here.
        is Number -> listOfNotNull("number", "integer".takeIf { value.toDouble().let { it % 1 == 0.0 && it * it < 1e30 } })
        else -> emptyList()
    }
}
