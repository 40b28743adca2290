<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ id }}</id>
  <title type="text">{{ self::escape_xml(title) }}</title>
  <updated>{{ updated }}</updated>
  <author><name>{{ self::escape_xml(registry) }}</name></author>
  <link rel="self" type="application/atom+xml" href="{{ self::escape_xml(own_link) }}"/>
  <link rel="alternate" type="text/html" href="{{ self::escape_xml(page_link) }}"/>
  {%- for entry in entries %}
  <entry>
    <id>{{ entry.id }}</id>
    <title type="text">{{ self::escape_xml(entry.title) }}</title>
    <published>{{ entry.time }}</published>
    <updated>{{ entry.time }}</updated>
    {%- if let Some(author) = entry.author %}
    <author><name>{{ self::escape_xml(author) }}</name></author>
    {%- endif %}
    <link rel="alternate" type="text/html" href="{{ self::escape_xml(entry.link) }}"/>
    {%- for category in entry.categories %}
    <category term="{{ category }}"/>
    {%- endfor %}
    <summary type="text">{{ self::escape_xml(entry.summary) }}</summary>
  </entry>
  {%- endfor %}
</feed>
