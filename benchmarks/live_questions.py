"""Asks the reasoner about each scripted object and sentence, until it has the answer."""

import math
import re
import time
from collections import Counter, deque
from dataclasses import dataclass
from functools import partial

from live_corridor import Thing
from robomem_msgs import msg, srv

from robomem.records.times import NS_PER_S
from robomem.ros import topics
from robomem.ros.conversions.geometry import nanoseconds, time_message
from robomem.ros.services import interfaces

#: By then an object has left the picture, and no sentence should still be on its way.
_OBJECT_PATIENCE_S, _SENTENCE_PATIENCE_S = 12.0, 60.0
#: A question is repeated when the memory has stored a percept, and at least this often.
_LONGEST_PAUSE_S = 1.0
_LOST_REPLY_S = 5.0
_MOST_OPEN_CALLS = 4
_LISTING_PERIOD_S = 4.0
#: Of a sentence's words; the rest may be misheard, or numbers in digits.
_LEAST_WORDS_SHARE = 0.2
#: Where a sentence comes out in parts, all but the last end earlier than this.
_END_SLACK_S = 0.8


@dataclass(eq=False)
class Question:
    #: A `Thing` or a `Sentence`.
    about: object
    from_s: float
    until_s: float
    latency_s: float | None = None
    asked_s: float = -math.inf
    asked_after: int = -1
    is_open: bool = False


class Questioner:
    """Latency runs from the script's moment to the arrival of the reasoner's right reply."""

    def __init__(self, planner, things, sentences):
        self.objects = [Question(t, t.appears_s, t.appears_s + _OBJECT_PATIENCE_S) for t in things]
        self.sentences = [Question(s, s.end_s, s.end_s + _SENTENCE_PATIENCE_S) for s in sentences]
        self.began_ns = 0
        self.calls = Counter()
        self._planner = planner
        self._coming = deque(sorted(self.objects + self.sentences, key=lambda q: q.from_s))
        self._waiting = []
        self._stored = 0
        self._credited = set()
        #: For each object, its label and the seconds from its first sighting until it was listed.
        self.listed = {}
        self._listing_due_s = 0.0
        self._clients = {
            name: planner.create_client(kind, interfaces.service(name))
            for name, kind in interfaces.SERVICES.items()
            if name in ("nearest", "search", "entities")
        }
        planner.create_subscription(msg.Receipts, topics.RECEIPTS, self._on_receipts, 1)

    @property
    def is_done(self):
        return not self._coming and not self._waiting

    def now_s(self):
        return (time.time_ns() - self.began_ns) / NS_PER_S

    def is_connected(self):
        return all(client.service_is_ready() for client in self._clients.values())

    def entities(self):
        reply = self._clients["entities"].call_async(srv.ListEntities.Request())
        self._planner.wait_until(reply.done, "the list of entities", 120)
        return reply.result().entities

    def ask_what_is_due(self):
        now_s = self.now_s()
        if now_s >= self._listing_due_s:
            self._listing_due_s = now_s + _LISTING_PERIOD_S
            request = srv.ListEntities.Request(kind="object")
            self._clients["entities"].call_async(request).add_done_callback(self._on_listing)
        while self._coming and self._coming[0].from_s <= now_s:
            self._waiting.append(self._coming.popleft())
        self._waiting = [q for q in self._waiting if q.latency_s is None and now_s < q.until_s]
        for question in reversed(self._waiting):
            waited_s = now_s - question.asked_s
            question.is_open &= waited_s < _LOST_REPLY_S
            # The longer the wait, the less a moment matters, and asking costs the reasoner.
            is_news = (
                question.asked_after < self._stored and waited_s > (now_s - question.from_s) / 10
            )
            has_room = sum(each.is_open for each in self._waiting) < _MOST_OPEN_CALLS
            if has_room and not question.is_open and (is_news or waited_s > _LONGEST_PAUSE_S):
                question.asked_s, question.asked_after = now_s, self._stored
                question.is_open = True
                self._ask(question).add_done_callback(partial(self._on_reply, question))

    def _ask(self, question):
        about = question.about
        if isinstance(about, Thing):
            request = srv.Query.Request(entity=about.label)
            request.to_position.valid = True
            request.to_position.pose.header.frame_id = "map"
            point = request.to_position.pose.pose.position
            point.x, point.y, point.z = about.xyz
            return self._clients["nearest"].call_async(request)
        request = srv.Search.Request(text=about.text.lower(), types=["utterance"], rerank=False)
        request.window.since = time_message(self.began_ns + round((about.start_s - 1) * NS_PER_S))
        return self._clients["search"].call_async(request)

    def _on_listing(self, future):
        for each in future.result().entities:
            waited_s = self.now_s() - self._script_s(each.first_seen)
            self.listed.setdefault(each.id, (each.label, waited_s))

    def _on_reply(self, question, future):
        question.is_open = False
        reply, about = future.result(), question.about
        self.calls[reply.error.message or "served"] += 1
        if reply.error.code or question.latency_s is not None:
            return
        if self._finds(about, reply) if isinstance(about, Thing) else self._quotes(about, reply):
            question.latency_s = self.now_s() - question.from_s

    def _finds(self, thing, reply):
        """The nearest of its kind is within its box. One entity stands for one thing."""
        answer, point = reply.answer, reply.answer.object_pose.pose.position
        if not answer.object_pose_valid or not thing.covers((point.x, point.y, point.z)):
            return False
        is_its_own = answer.entities[0].id not in self._credited
        self._credited.add(answer.entities[0].id)
        return is_its_own

    def _quotes(self, sentence, reply):
        """Utterances from its time hold its words, and reach its end."""
        hits = [hit for hit in reply.hits if self._script_s(hit.time) < sentence.end_s]
        said, heard = _words(sentence.text), _words(" ".join(hit.text for hit in hits))
        is_whole = any(self._script_s(hit.end) > sentence.end_s - _END_SLACK_S for hit in hits)
        return is_whole and (said & heard).total() >= _LEAST_WORDS_SHARE * said.total()

    def _script_s(self, stamp):
        return (nanoseconds(stamp) - self.began_ns) / NS_PER_S

    def _on_receipts(self, receipts):
        self._stored = sum(receipt.stored for receipt in receipts.receipts)


def _words(text):
    return Counter(re.findall(r"[a-z']+", text.lower()))
