# The JNI file finds this class and all of its native methods by their names.
-keep class com.example.assistant.LlamaEngine { native <methods>; }
