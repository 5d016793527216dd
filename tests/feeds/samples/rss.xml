<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/" xmlns:dc="http://purl.org/dc/elements/1.1/">
  <channel>
    <title>The Example Gazette</title>
    <link>https://news.example/</link>
    <language>en-GB</language>
    <item>
      <title>Café &amp; harbour reopen</title>
      <link>https://www.news.example/local/harbour/?utm_source=rss</link>
      <guid isPermaLink="false">1001</guid>
      <description><![CDATA[<p>Boats are back.</p><p>So are <b>gulls</b>.</p><script>count()</script>]]></description>
      <category>Local</category>
      <category>Boats</category>
      <dc:creator>News desk</dc:creator>
      <pubDate>Tue, 15 Dec 2026 12:00:00 +0100</pubDate>
      <media:content url="https://news.example/small.jpg" medium="image" width="140"/>
      <media:content url="https://news.example/large.jpg" medium="image" width="960"/>
      <media:content url="https://news.example/film.mp4" type="video/mp4" width="1920"/>
    </item>
    <item>
      <title>Why 1 &lt; 2</title>
      <guid>https://news.example/science/order</guid>
      <description>&lt;img src="/pixel.gif" width="1"&gt;&lt;img src="/order.png"&gt;A proof.</description>
    </item>
  </channel>
</rss>
