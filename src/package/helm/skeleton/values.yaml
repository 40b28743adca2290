# The text that the ConfigMap holds.
greeting: Hello
