package com.example.assistant

import java.time.ZonedDateTime

/** A reply's calls, checked against the functions, with their times resolved. */
internal class Draft(reply: Any?, private val now: ZonedDateTime) {
    /** Stands for a required value that the user did not give. */
    private class Gap(val path: String)

    /** Stands for a value that needs the result of an earlier call. */
    private object Later

    /** The app's own result, in which "?" and "#0" are only text. */
    private class Given(val value: Any?)

    /** The name and the arguments of each call, as the model wrote them. */
    val written = (reply as? List<*> ?: throw Unfit("The reply is no JSON list.")).map { call ->
        val name = (call as? Map<*, *>)?.get("name")
        if (name !is String || name !in functions) throw Unfit("$name is not among the functions.")
        val passed = call["arguments"] ?: emptyMap<String, Any?>()
        if (passed !is Map<*, *>) throw Unfit("The arguments of $name are no object.")
        name to if (Trained.IS_AS_SAID) withBlanksAsGaps(passed, functions.getValue(name)) else passed
    }
    private val arguments = written.indices.map { Reading(it, null).arguments() }

    val names = written.map { it.first }
    val missing = leaves(arguments).filterIsInstance<Gap>().map { it.path }.distinct()

    /** The texts that are copied, and not chosen or written as a time. */
    val texts get() = written.flatMap { (name, values) -> freeTexts(values, functions.getValue(name)) }

    /** The calls with the values that are given so far. */
    fun unfinished() = names.zip(arguments) { name, values -> Reply.Unfinished(name, given(values), leaves(values).any { it is Gap }) }

    fun calls(): List<Call> = written.zip(arguments) { (name, _), values ->
        if (Later in leaves(values)) waiting(name) else decode(name, values)
    }

    /** The call that follows those which gave these results. */
    fun next(results: List<Any?>): Call =
        decode(written[results.size].first, Reading(results.size, results).arguments())

    private inner class Reading(val position: Int, val results: List<Any?>?) {
        val name = written[position].first

        fun arguments() = read(written[position].second, functions.getValue(name), "", true) as Map<*, *>

        fun read(value: Any?, schema: Schema, path: String, isWritten: Boolean): Any? {
            if (value is Given) return read(schema.oneOrAll(value.value), schema, path, false)
            if (value is String && isWritten) {
                val isGap = value == "?" || schema.time?.let { Times.lacksClock(value, it) } == true
                if (isGap && Trained.IS_AS_SAID) return Gap(path)
                if (refers(value)) return if (results == null) Later else read(filled(value), schema, path, false)
            }
            fun unfit(cause: String): Nothing = throw Unfit("$name($path): $value $cause.")
            schema.fault(value)?.let(::unfit)
            for (part in schema.allOf) read(value, part, path, isWritten)
            if (schema.options.isNotEmpty()) {
                for (option in schema.options) {
                    try {
                        return read(value, option, path, isWritten)
                    } catch (_: Unfit) {
                        continue
                    }
                }
                unfit("fits none of the allowed types")
            }
            val rule = schema.time
            return when {
                value is List<*> -> (if (isWritten) value.flatMap(::spliced) else value).map { read(it, schema.items, path, isWritten) }
                value is Map<*, *> -> members(value, schema, path, isWritten)
                value is String && rule != null -> time(value, rule) ?: unfit("is no time")
                else -> value
            }
        }

        fun members(value: Map<*, *>, schema: Schema, path: String, isWritten: Boolean): Map<*, *> {
            val read = value.mapValues { (key, item) ->
                val inner = schema.member("$key") ?: throw Unfit("$name($path) has no parameter $key.")
                read(item, inner, if (path.isEmpty()) "$key" else "$path.$key", isWritten)
            }
            val absent = schema.required.firstOrNull { it !in value.keys }
            if (absent == null || leaves(read).any { it is Gap }) return read
            throw Unfit("$name($path) lacks $absent.")
        }

        fun time(text: String, rule: String) =
            Times.resolve(text, now.toLocalDateTime(), rule).takeIf { Trained.IS_AS_SAID } ?: Times.parse(text, now, rule)

        /** "#0" must name an earlier call with a result. "Room #12" is text unless it does. */
        fun refers(text: String): Boolean {
            val refers = REFERENCE.findAll(text).any { returns(it) }
            if (!refers && REFERENCE.matches(text)) throw Unfit("$name uses $text, which is no earlier result.")
            return refers
        }

        fun returns(match: MatchResult) = number(match) < position && written[number(match)].first in Trained.returning

        fun filled(text: String): Given {
            fun result(match: MatchResult) = results!![number(match)]
            fun words(result: Any?) = (result as? List<*>)?.joinToString() ?: "$result"
            val whole = REFERENCE.matchEntire(text)
            if (whole != null) return Given(result(whole))
            return Given(REFERENCE.replace(text) { if (returns(it)) words(result(it)) else it.value })
        }

        /** A result that is a list becomes part of a list. */
        fun spliced(item: Any?): List<Any?> {
            val reference = (item as? String)?.let(REFERENCE::matchEntire)?.takeIf(::returns)
            val result = reference?.let { results?.get(number(it)) }
            return (result as? List<*>)?.map(::Given) ?: listOf(item)
        }
    }

    private companion object {
        // Short, and without a leading zero: "#008000" is a colour.
        val REFERENCE = Regex("(?<![\\p{L}\\p{N}_&])#(0|[1-9][0-9]{0,2})(?![\\p{L}\\p{N}_])")
        val functions = (parseJson(Trained.schemas) as Map<*, *>).entries.associate { "${it.key}" to Schema(it.value) }

        /** A required text that is empty was not given. */
        fun withBlanksAsGaps(values: Map<*, *>, schema: Schema): Map<*, *> = values.mapValues { (key, value) ->
            when {
                value is Map<*, *> -> withBlanksAsGaps(value, schema.member("$key")?.withoutNull ?: Schema(null))
                value is String && value.isBlank() && key in schema.required -> "?"
                else -> value
            }
        }

        fun freeTexts(value: Any?, nullable: Schema?): List<String> {
            val schema = nullable?.withoutNull ?: Schema(null)
            return when (value) {
                is Map<*, *> -> value.flatMap { (key, member) -> freeTexts(member, schema.member("$key")) }
                is List<*> -> value.flatMap { freeTexts(it, schema.items) }
                is String -> if (schema.time != null || (schema.options + schema).any { it.isChosen }) emptyList() else listOf(value)
                else -> emptyList()
            }
        }

        fun given(values: Map<*, *>): Map<String, Any?> = values.entries
            .filter { (_, value) -> value !is Gap && value !== Later }
            .associate { (key, value) ->
                "$key" to when (value) {
                    is Map<*, *> -> given(value)
                    is List<*> -> value.filter { item -> leaves(item).none { it is Gap || it === Later } }
                    else -> value
                }
            }

        fun number(match: MatchResult) = match.groupValues[1].toInt()

        fun leaves(value: Any?): List<Any?> = when (value) {
            is Map<*, *> -> value.values.flatMap(::leaves)
            is List<*> -> value.flatMap(::leaves)
            else -> listOf(value)
        }
    }
}
