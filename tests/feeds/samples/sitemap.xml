<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"
        xmlns:news="http://www.google.com/schemas/sitemap-news/0.9"
        xmlns:image="http://www.google.com/schemas/sitemap-image/1.1">
  <url>
    <loc>http://news.example/local/harbour#top</loc>
    <news:news>
      <news:publication><news:name>The Example Gazette</news:name><news:language>en-GB</news:language></news:publication>
      <news:publication_date>2026-12-15T12:00:00+01:00</news:publication_date>
      <news:title>Café &amp; harbour reopen</news:title>
      <news:keywords>Local, Boats</news:keywords>
    </news:news>
    <image:image><image:loc>https://news.example/large.jpg</image:loc></image:image>
  </url>
</urlset>
