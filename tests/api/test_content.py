from tests.signals.text.texts import prose


def test_a_posted_article_has_neighbours_and_its_copy_shows_once(service, publisher):
    def similar(**query):
        return service.recommend(publisher=publisher, strategy="content", **query)

    articles = [{"id": f"{topic} {n}", "text": prose(topic, n)} for topic in ("sport", "arts") for n in range(3)]
    service.post("articles", articles, publisher)
    service.sync()
    assert set(similar(article="sport 0", limit=2)) == {"sport 1", "sport 2"}

    late = [{"id": "new", "text": prose("arts", 9)}, {"id": "reprint", "text": f"<p>{prose('arts', 0)}</p>"}]
    service.post("articles", late, publisher)
    service.post("impressions", [{"article": "new", "user": "me"}], publisher)
    service.sync()
    for ids in (similar(article="new"), similar(user="me")):
        assert {id.replace("reprint", "arts 0") for id in ids[:3]} == {"arts 0", "arts 1", "arts 2"}
        assert len(ids) == 6
