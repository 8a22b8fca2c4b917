"""A file in the code page of its author's Excel gives the same text as one in UTF-8."""

import pytest

from common.files import source_file as text_files
from tests.common.files.test_tables import values

ENGLISH = "".join(f"Your order has been shipped and should arrive in {day} days.\r\n" for day in range(300))
SENTENCES = [
    ("gbk", "您的订单已经发货，预计三天内送达。如需退货，请联系客服。"),
    ("gb18030", "您的订单已经发货😀，预计三天内送达。如需退货，请联系客服𠮷。"),
    ("cp932", "ご注文の商品は本日発送しました。①返品は一週間以内に髙橋までご連絡ください。"),
    ("cp950", "您的訂單已經出貨，預計三天內送達。如需退貨，請聯絡客服。"),
    ("cp949", "주문하신 상품은 오늘 발송되었습니다. 사흘 안에 도착할 예정입니다."),
    ("cp874", "คำสั่งซื้อของคุณถูกจัดส่งแล้วเมื่อวานนี้ และจะถึงภายในสามวัน"),
    ("cp1250", "Zamówienie zostało wysłane wczoraj, a zwrot pieniędzy nastąpi w ciągu trzech dni."),
    ("cp1251", "Возврат возможен в течение тридцати дней."),
    ("cp1252", "Votre commande a été expédiée hier, et le remboursement de 88 € suivra."),
    ("cp1252", "We don’t know."),
    ("cp1253", "Η παραγγελία σας στάλθηκε χθες και θα φτάσει σε τρεις ημέρες."),
    ("cp1254", "Siparişiniz dün kargoya verildi ve üç gün içinde ulaşacağını düşünüyoruz."),
    ("cp1255", "ההזמנה שלך נשלחה אתמול ותגיע תוך שלושה ימים."),
    ("cp1256", "تم شحن طلبك أمس وسيصل خلال ثلاثة أيام."),
    ("cp1257", "Jūsų užsakymas buvo išsiųstas vakar ir atvyks per tris dienas, ačiū."),
    ("utf-16", "ごちゅうもんのしょうひんはきょうはっそうしましたのでおまちくださいませ上"),
    ("utf-16-le", "Très bien"),
    ("utf-16-be", "Très bien"),
    ("utf-8", "<meta charset=windows-1251> é"),
    ("utf-8", "Plain: a+AGE-b ~{ab~} +ZeVnLIqe-"),
]


@pytest.mark.parametrize("before", ["", ENGLISH], ids=["alone", "after English"])
@pytest.mark.parametrize(("encoding", "sentence"), SENTENCES, ids=[name for name, _text in SENTENCES])
def test_one_sentence_is_enough(encoding, sentence, before):
    rows = values(f'answer\r\n{before}"{sentence}"\r\n'.encode(encoding))

    assert rows[-1] == {"answer": sentence}


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("sample", [200, 201, 202])
def test_the_sample_may_end_inside_a_character(monkeypatch, encoding, sample):
    monkeypatch.setattr(text_files, "ENCODING_SAMPLE_BYTES", sample)
    answer = SENTENCES[0][1] * 10

    assert values(f"answer\n{answer}\n".encode(encoding)) == [{"answer": answer}]


def test_a_file_that_starts_with_only_ascii_is_utf8(monkeypatch):
    monkeypatch.setattr(text_files, "ENCODING_SAMPLE_BYTES", 200)

    assert values(f"answer\n{ENGLISH}Très bien\n")[-1] == {"answer": "Très bien"}
