"""Made-up Jinja chat templates, in the styles that open models use."""

PLAIN = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
# Tools in the system prompt, a tag for each call, and the results of one reply in one turn.
TAGGED = """\
{% for m in messages %}
{% if m.role == "system" %}
[S]{{ m.content }}{% if tools %} Use:{% for tool in tools %}{{ "\\n" }}{{ tool | tojson }}{% endfor %}{% endif %}[E]
{% elif m.role == "tool" %}
{% if loop.previtem.role != "tool" %}[U]{% endif %}<r>{{ m.content }}</r>
{% if loop.last or loop.nextitem.role != "tool" %}[E]
{% endif %}
{% else %}
[{{ m.role[0] | upper }}]{{ m.content }}{% for call in m.tool_calls %}<tool_call>{{ call.function|tojson }}</tool_call>
{% endfor %}[E]
{% endif %}
{% endfor %}
[A]"""
# Tools in the first user's message, one bare call to a reply, and braces that Go would read as an action.
BARE = """\
{{ bos_token }}{% for m in messages %}
{{ "{{" }}{{ m.role }}}}{% if loop.index0 == 1 and tools %}{{ tools | tojson }} {% endif %}
{% if m.tool_calls %}
{% if m.tool_calls | length > 1 %}{{ raise_exception("One call at a time") }}{% endif %}
{% set call = m.tool_calls[0].function %}{"name": "{{ call.name }}", "parameters": {{ call.arguments | tojson }}}
{% else %}
{% generation %}{{ m.content | trim }}{% endgeneration %}
{% endif %}{{ eos_token }}
{% endfor %}
{{ "{{" }}assistant}}"""
WITHOUT_SYSTEM = (
    "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
    "<turn>{{ 'model' if m.role == 'assistant' else m.role }} {{ m.content }}</turn>{% endfor %}<turn>model "
)
