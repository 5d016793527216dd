<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="en-GB">
  <title>The Example Gazette</title>
  <id>tag:news.example,2026:feed</id>
  <updated>2026-12-15T13:00:00Z</updated>
  <entry>
    <title type="html">Café &amp;amp; &lt;em&gt;harbour&lt;/em&gt; reopen</title>
    <link rel="enclosure" type="image/jpeg" href="/large.jpg"/>
    <link href="/local/harbour"/>
    <id>tag:news.example,2026:1001</id>
    <category term="local" label="Local"/>
    <author><name>News desk</name></author>
    <published>2026-12-15T12:00:00+01:00</published>
    <updated>2026-12-15T13:00:00Z</updated>
    <summary>Boats are back.</summary>
  </entry>
</feed>
