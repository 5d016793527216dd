<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0">
<channel>
  <title>{{ name }}</title>
  <link>{{ site.url }}/</link>
  <description>A made-up newspaper</description>
  <language>en</language>
  {% for story in stories %}
  {% set article = story.article(site.url) %}
  <item>
    <guid isPermaLink="false">{{ article.id }}</guid>
    <title>{{ article.title }}</title>
    <link>{{ article.url }}</link>
    <description>{{ article.text }}</description>
    <category>{{ story.section }}</category>
    <category>{{ story.topic }}</category>
    <pubDate>{{ story.published_at | rfc822 }}</pubDate>
    <enclosure url="{{ article.image }}" type="image/svg+xml" length="0"/>
  </item>
  {% endfor %}
</channel>
</rss>
