package com.example.assistant

import java.math.BigDecimal
import java.math.RoundingMode
import kotlin.math.exp
import kotlin.math.ln

// In a time's label, as in "next {weekday}". Android needs the closing brace escaped too.
private val BLANK = Regex("\\{(\\w+)\\}")
private val ISO_DATE = Regex("(?<![0-9])[0-9]{4}-[0-9]{2}-[0-9]{2}(?![0-9])")
private val JOINTS = listOf(" ", ", ") // between the pieces of a text
private const val FIRST = 0 // a tag's distance from its slot's first column
private const val NEXT = 1
private const val SPELLED = 2
private const val RESUMED = 3
private const val BEAM = 12 // how many labellings of the words are carried on

private fun logSoftmax(scores: List<Double>): List<Double> {
    val highest = scores.max()
    val logOfSum = ln(scores.sumOf { exp(it - highest) })
    return scores.map { it - highest - logOfSum }
}

private fun placeOfMax(scores: List<Double>) = scores.indices.maxBy { scores[it] }

/**
 * Reads the calls of one dialogue from a row of outputs for each word, step for step as droidcall's
 * `decode.py` does. The probabilities of its choices multiply.
 */
internal class Decoder(
    private val turns: List<String>,
    private val words: List<Word>,
    private val outputs: List<DoubleArray>,
    private val heads: Heads,
) {
    /** Its [opening] is the tag of its first word. */
    private data class Span(val call: Int, val slot: Slot, val first: Int, val last: Int, val opening: Int)

    /** The values among the words so far. */
    private class Labelling(val logProbability: Double, val spans: List<Span>)

    private class Tagged(val name: String, val arguments: Map<String, Any>) {
        fun covers(part: Tagged) = name == part.name && part.arguments.all { (key, value) -> value == "?" || value == arguments[key] }
    }

    private var logProbability = 0.0

    /** The probability of the calls, once they are read. */
    val confidence get() = exp(logProbability)

    /** The calls in order, with "?" for each required value that was not given. */
    fun calls(): List<Map<String, Any>> {
        val count = (choose("count", words.map { 0.0 }) as Number).toInt()
        val owners = softmaxOver((heads.owners until heads.owners + count).toList())
        val ofCount = logProbability
        val names = owners.map { choose("function", it) as String? }
        val functionConfidence = exp(logProbability - ofCount)
        val slots = names.map { name -> name?.let { heads.functions.getValue(it) }.orEmpty() }
        val texts = texts(spans(slots, owners))
        val calls = names.mapIndexedNotNull { call, name ->
            val arguments = LinkedHashMap<String, Any>()
            for (slot in slots[call]) {
                var own = texts[call to slot.name].orEmpty()
                if (slot.kind == "text" && slot.heads.isNotEmpty() && count > 1 && own.isEmpty()) {
                    val lender = choose(slot.heads[0], owners[call]) as String? ?: ""
                    own = (names.indices - call).firstNotNullOfOrNull { texts[it to lender] }.orEmpty()
                }
                val values = values(slot, own, owners[call])
                if (values.isNotEmpty()) {
                    arguments[slot.name] = if (slot.isList) values else values[0]
                } else if (slot.isRequired) {
                    arguments[slot.name] = "?"
                }
            }
            name?.let { Tagged(it, arguments) }
        }
        val kept = withoutRepeats(calls)
        if (functionConfidence < heads.leastConfidence && kept.none(::asks)) return emptyList()
        return kept.map { mapOf("name" to it.name, "arguments" to it.arguments) }
    }

    /** Whether it lacks a value, or a time's clock. A copied text that ends in "?" is no gap. */
    private fun asks(call: Tagged) = heads.functions.getValue(call.name).any { slot ->
        val value = call.arguments[slot.name]
        value == "?" || (slot.kind == "time" && "$value".endsWith("?"))
    }

    /** The calls without one that only repeats a part of another, as a wordy request may seem to. */
    private fun withoutRepeats(calls: List<Tagged>) = calls.fold(emptyList<Tagged>()) { kept, call ->
        if (kept.any { it.covers(call) }) kept else kept.filterNot(call::covers) + call
    }

    /** For each of these columns, its log probability among them at each word. */
    private fun softmaxOver(columns: List<Int>): List<List<Double>> {
        val rows = outputs.map { row -> logSoftmax(columns.map { row[it] }) }
        return columns.indices.map { place -> rows.map { it[place] } }
    }

    private fun withColumn(bias: List<Double>, column: Int) = bias.mapIndexed { place, score -> score + outputs[place][column] }

    /** The log probability of each of a head's labels. [bias] adds to the words' attention. */
    private fun votes(name: String, bias: List<Double>): List<Double> {
        val head = heads.named.getValue(name)
        val shares = logSoftmax(head.attention?.let { withColumn(bias, it) } ?: bias).map { exp(it) }
        return logSoftmax(head.labels.indices.map { label -> words.indices.sumOf { shares[it] * outputs[it][head.start + label] } })
    }

    private fun labels(name: String) = heads.named.getValue(name).labels

    private fun choose(name: String, bias: List<Double>): Any? {
        val votes = votes(name, bias)
        logProbability += votes.max()
        return labels(name)[placeOfMax(votes)]
    }

    /** The likeliest values that a beam search finds. Only a list's slot may have several. */
    private fun spans(slots: List<List<Slot>>, owners: List<List<Double>>): List<Span> {
        val wanting = slots.flatMapIndexed { call, own -> own.filter { it.tag != 0 }.map { call to it } }
        val columns = (listOf(0) + wanting.flatMap { (_, slot) -> slot.tag until slot.tag + RESUMED + JOINTS.size }).distinct()
        val tags = columns.zip(softmaxOver(columns)).toMap()
        var beam = listOf(Labelling(0.0, emptyList()))
        for (place in words.indices) {
            val longer = mutableListOf<Labelling>()
            for (labelling in beam) {
                val spans = labelling.spans
                longer += Labelling(labelling.logProbability + tags.getValue(0)[place], spans)
                for ((call, slot, tag) in tagsAllowed(place, spans, wanting)) {
                    val score = labelling.logProbability + tags.getValue(slot.tag + tag)[place] + owners[call][place]
                    val newSpans = if (tag == NEXT) spans.dropLast(1) + spans.last().copy(last = place) else spans + Span(call, slot, place, place, tag)
                    longer += Labelling(score, newSpans)
                }
            }
            beam = longer.sortedByDescending { it.logProbability }.take(BEAM)
        }
        logProbability += beam[0].logProbability
        return beam[0].spans
    }

    /** Each call, slot and tag that a word may have after these spans. */
    private fun tagsAllowed(place: Int, spans: List<Span>, wanting: List<Pair<Int, Slot>>) = buildList<Triple<Int, Slot, Int>> {
        if (words[place].text.isEmpty()) return@buildList
        val span = spans.lastOrNull()?.takeIf { words[it.last].turn == words[place].turn }
        if (span?.last == place - 1) {
            add(Triple(span.call, span.slot, NEXT))
        } else if (span?.slot?.kind == "text") {
            for (joint in JOINTS.indices) add(Triple(span.call, span.slot, RESUMED + joint))
        }
        for ((call, slot) in wanting) {
            if (!slot.isList && spans.any { it.call == call && it.slot === slot }) continue
            add(Triple(call, slot, FIRST))
            if (slot.kind == "text") add(Triple(call, slot, SPELLED))
        }
    }

    /** The copied texts, by their call and parameter. */
    private fun texts(spans: List<Span>): Map<Pair<Int, String>, List<String>> {
        val texts = LinkedHashMap<Pair<Int, String>, MutableList<String>>()
        for (span in spans) {
            val own = texts.getOrPut(span.call to span.slot.name) { mutableListOf() }
            val said = words.slice(span.first..span.last)
            val text = turns[said[0].turn].substring(said[0].start, said.last().end)
            val value = when (span.opening) {
                FIRST -> text
                SPELLED -> heads.spelled(said)
                else -> own.removeAt(own.lastIndex) + JOINTS[span.opening - RESUMED] + text
            }
            own += value
        }
        return texts
    }

    private fun values(slot: Slot, texts: List<String>, owner: List<Double>): List<Any> = when (slot.kind) {
        "choice" -> slot.heads.mapNotNull { choose(it, owner) }
        "time" -> listOfNotNull(time(slot, withColumn(owner, slot.focus))).filter { it.isNotEmpty() }
        "number" -> texts.mapNotNull { number(slot, it, owner) }
        else -> texts
    }

    private fun number(slot: Slot, text: String, owner: List<Double>): Number? {
        val said = heads.numberIn(text) ?: return null
        val factor = (choose(slot.heads[0], owner) as Number).toDouble()
        val number = BigDecimal(said * factor).setScale(6, RoundingMode.HALF_EVEN).toDouble()
        if (number % 1 == 0.0) return number.toLong()
        return if (slot.isInteger) null else number
    }

    /** The likeliest pair of a day and a clock that the slot allows, with its blanks filled. */
    private fun time(slot: Slot, bias: List<Double>): String? {
        val clocks = votes("clock", bias).zip(labels("clock"))
        val pairs = votes("day", bias).zip(labels("day")).flatMap { (ofDay, day) ->
            clocks.map { (ofClock, clock) -> Pair(ofDay + ofClock, "$day $clock".trim()) }
        }
        fun likeliest(name: String) = "${labels(name)[placeOfMax(votes(name, bias))]}"
        fun isAllowed(form: String) = form.isEmpty() || slot.pattern.matches(BLANK.replace(form) { likeliest(it.groupValues[1]) })
        val (score, form) = pairs.sortedByDescending { it.first }.firstOrNull { isAllowed(it.second) } ?: return null
        logProbability += score
        // A date in this form is the same in every language, and is surer copied than voted on.
        val written = ISO_DATE.findAll(turns.joinToString(" ")).map { it.value }.toSet().singleOrNull()
        val dated = if (written == null) form else form.replace("{year}-{month}-{date}", written)
        return BLANK.replace(dated) { "${choose(it.groupValues[1], bias)}" }
    }
}
