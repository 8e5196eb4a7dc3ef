"""German. It has not been tested with its speech model."""

from edge.commands import Command
from edge.voice.languages.language import Language, split_words

COMMON_WORDS = """
der die und in den von zu das mit sich des auf für ist im dem nicht ein eine als auch es an werden
aus er hat dass sie nach wird bei einer um am sind noch wie einem über einen so zum war haben nur
oder aber vor zur bis mehr durch man sein wurde sei hatte kann gegen vom können schon wenn habe
seine ihre dann unter wir soll ich eines jahr zwei diese dieser wieder keine uhr seiner worden
will zwischen immer was sagte gibt alle seit muss doch jetzt drei neue damit bereits da ab ohne
sondern selbst ersten nun etwa heute weil ihm menschen anderen rund ihren hier wo viel gut ganz
mal ja du mich dich uns euch machen gehen kommen sehen sagen geben lassen stehen finden bleiben
liegen denken nehmen tun glauben halten zeit tag frau mann kind haus hand welt leben arbeit weg
stadt stoff stock stark stelle kopf topf bald alt kalt wald hart morgen später nie niemals warum
wer wann robert oktober motor roter
"""

GERMAN = Language(
    model_name="vosk-model-small-de-0.15",
    model_sha256="b7e53c90b1f0a38456f4cd62b366ecd58803cd97cd42b06438e2c131713d5e43",
    default_name="roboter",
    instructions={
        Command.GO: "fahr dorthin",
        Command.COME: "komm her",
        Command.FOLLOW: "folge mir",
        Command.BACK: "fahr zurück",
        Command.WATCH: "beobachte meinen wurf",
        Command.ASSIST: "hilf mir",
        Command.LEFT: "etwas nach links",
        Command.RIGHT: "etwas nach rechts",
        Command.CLOSER: "etwas näher",
        Command.FURTHER: "etwas weiter",
        Command.STOP: "stopp",
    },
    stop_words=split_words("stopp stop halt anhalten"),
    opening_words=split_words("hey hallo okay bitte jetzt"),
    inner_words=("bitte",),
    closing_phrases=("bitte", "jetzt", "danke"),
    cancel_phrases=("nein", "nicht", "warte", "moment", "abbrechen", "vergiss es"),
    negations=("nicht", "nie"),
    determiners=split_words("der den dem ein einen einem mein dein unser dieser kein"),
    common_words=split_words(COMMON_WORDS),
)
