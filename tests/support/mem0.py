"""Driving mem0, with a scripted LLM."""

import json

ALICE = {"user_id": "alice"}


def texts(reply):
    return [each["memory"] for each in reply["results"]]


def add(mem0, text, **scope):
    return mem0.add(text, infer=False, **(scope or ALICE))["results"][0]["id"]


class ScriptedLlm:
    """A fact such as "a|b|c" states a relation, and a new "lives in" contradicts the old."""

    def __init__(self):
        self.prompts, self.facts = [], []

    def learn(self, mem0, *facts, **scope):
        mem0.llm, self.facts = self, facts
        return mem0.add("We talked of: " + "; ".join(facts), **(scope or ALICE))

    def generate_response(self, messages, **options):
        self.prompts.append(prompt := messages[-1]["content"])
        if "knowledge graph about a person" not in messages[0]["content"]:
            return json.dumps({"memory": [{"text": fact} for fact in self.facts]})
        question, parts = json.loads(prompt), ("source", "relationship", "destination")
        relations = [
            {"fact": int(at), **dict(zip(parts, fact.rstrip("!").split("|"), strict=True))}
            for at, fact in question["facts"].items()
            if "|" in fact
        ]
        moved = any(each["relationship"] == "lives in" for each in relations)
        untrue = [at for at, known in question["known"].items() if moved and "lives_in" in known]
        return f"```json\n{json.dumps({'relations': relations, 'contradicted': untrue})}\n```"
