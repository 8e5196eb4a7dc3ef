"""Spanish. It has not been tested with its speech model."""

from edge.commands import Command
from edge.voice.languages.language import Language, split_words

COMMON_WORDS = """
de la que el en y a los se del las un por con no una su es al lo como más pero sus le ha me si sin
sobre este ya entre cuando todo esta ser son dos también fue había era muy años hasta desde está
mi porque qué sólo han yo hay vez puede todos así nos ni parte tiene él uno donde bien tiempo
mismo ese ahora cada vida otro después te otros aunque esa eso hace otra tan durante siempre día
tanto ella tres sí dijo sido gran país según menos mundo año antes estado contra sino forma caso
nada hacer estaba poco estos mayor ante unos algo hacia casa ellos ayer hecho mucho mientras
además quien momento esto hombre están pues hoy lugar trabajo mejor nuevo decir entonces mañana
luego nunca tarde agua mano niño mujer cara pata pasa parece palabra salto falta roberto robo roto
ropa
"""

SPANISH = Language(
    model_name="vosk-model-small-es-0.42",
    model_sha256="09b239888f633ef2f0b4e09736e3d9936acfd810bc65d53fad45261762c6511f",
    default_name="robot",
    instructions={
        Command.GO: "ve allí",
        Command.COME: "ven aquí",
        Command.FOLLOW: "sígueme",
        Command.BACK: "vuelve atrás",
        Command.WATCH: "mira mi lanzamiento",
        Command.ASSIST: "ayúdame",
        Command.LEFT: "un poco a la izquierda",
        Command.RIGHT: "un poco a la derecha",
        Command.CLOSER: "un poco más cerca",
        Command.FURTHER: "un poco más lejos",
        Command.STOP: "para",
    },
    stop_words=split_words("para alto detente stop"),
    opening_words=split_words("oye hola vale por favor ahora"),
    inner_words=("por", "favor"),
    closing_phrases=("por favor", "gracias", "ahora", "ya"),
    cancel_phrases=("no", "espera", "cancela", "olvídalo", "déjalo"),
    negations=("no", "nunca"),
    determiners=split_words("el un este ese aquel mi tu su nuestro qué del al"),
    common_words=split_words(COMMON_WORDS),
)
