package com.example.assistant

private const val JOINS = -1.0 // the value of a word that may stand within a number
private val IN_DIGITS = Regex("-?[0-9]{1,15}(?:\\.[0-9]{1,9}|,[0-9]{1,2})?") // "-3", "19.5", "19,5"
private val GROUPED = Regex("-?[1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}") // "1,250", "1,250,000"

/** A word and its place. One without text stands between two turns. No space stands before one that [isJoined]. */
internal class Word(val text: String, val turn: Int, val start: Int, val isJoined: Boolean = false) {
    val end = start + text.length
}

/** The words of the user's turns. */
internal fun Heads.wordsIn(turns: List<String>): List<Word> = buildList {
    for ((turn, text) in turns.withIndex()) {
        if (turn > 0) add(Word("", turn, 0))
        var lastEnd = -1
        for (match in word.findAll(text)) {
            add(Word(match.value, turn, match.range.first, match.range.first == lastEnd))
            lastEnd = match.range.last + 1
        }
    }
}

/** For each word, what an encoder blurs or drops: its letters, and the look of its borders. */
internal fun featuresOf(words: List<Word>): List<List<String>> {
    val edge = Word("", 0, 0)
    val borders = (listOf(edge) + words + edge).zipWithNext { left, right ->
        look(left.text) + (if (right.isJoined) "" else " ") + look(right.text)
    }
    return words.mapIndexed { place, word -> listOf(word.text.lowercase(), "<${borders[place]}", ">${borders[place + 1]}") }
}

private fun look(word: String) = when {
    word.isEmpty() -> "|"
    Character.isLetter(word.codePointAt(0)) -> if (Character.isUpperCase(word.codePointAt(0))) "A" else "a"
    word[0] in '0'..'9' -> "0"
    else -> word
}

/** The number that a text is as a whole, in digits or in words, or null. */
internal fun Heads.numberIn(text: String): Double? {
    if (GROUPED.matches(text)) return text.replace(",", "").toDouble()
    if (IN_DIGITS.matches(text)) return text.replace(",", ".").toDouble()
    return inWords(wordsIn(listOf(text)).map { it.text.lowercase() })
}

/** An address, a phone number or a number, from the words in which it is spoken. */
internal fun Heads.spelled(words: List<Word>): String =
    inWords(words.map { it.text.lowercase() })?.takeIf { it % 1 == 0.0 }?.toLong()?.toString()
        ?: words.joinToString("") { spelling[it.text.lowercase()] ?: it.text }

private fun Heads.inWords(words: List<String>): Double? {
    numberWords[words.joinToString(" ")]?.takeIf { it != JOINS }?.let { return it }
    val values = words.map { numberWords[it] ?: return null }
    if (values.isEmpty() || values.first() == JOINS || values.last() == JOINS) return null
    if (0.0 in values && values.size > 1) return null
    var thousands = 0.0
    var rest = 0.0
    for (value in values.filter { it != JOINS }) {
        when {
            value == 1000.0 && thousands == 0.0 -> {
                thousands = maxOf(rest, 1.0) * value
                rest = 0.0
            }
            value == 100.0 && rest < 100 -> rest = maxOf(rest, 1.0) * value
            value < 100 && hasRoom(rest % 100, value) -> rest += value
            else -> return null
        }
    }
    return thousands + rest
}

/** Whether a number below 100 can go on: "twenty" takes "one", and "six" takes nothing. */
private fun hasRoom(soFar: Double, value: Double) = soFar == 0.0 || (soFar >= 20 && soFar % 10 == 0.0 && value < 10)
